"""The `gpu-cd` command: a file for each subcommand, imported only when it is called."""
