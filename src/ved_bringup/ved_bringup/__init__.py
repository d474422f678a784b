"""Launch files and the `ved` command. They choose what runs, and hold no logic of their own."""
