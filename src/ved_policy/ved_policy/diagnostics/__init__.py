"""Does a policy watch the task, or its own arm? The measures, and how any policy plugs in."""
