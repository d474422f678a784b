"""The `ved rope` commands."""

import typer

from ved_bringup.commands.rope import collect, detect, evaluate, train, train_keypoints

app = typer.Typer(help="Bring a rope among cans into both arms' grasp.", no_args_is_help=True)
app.command("collect")(collect.command)
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("detect", cls=detect.ManyFiles)(detect.command)
app.command("train-keypoints")(train_keypoints.command)
