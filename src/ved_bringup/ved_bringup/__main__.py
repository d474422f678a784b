"""`python -m ved_bringup` is the `ved` command, for launchers such as torchrun."""

from ved_bringup.cli import main

main()
