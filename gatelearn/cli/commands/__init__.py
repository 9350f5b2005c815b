"""One module a command. Each imports what it needs late, so that --help is quick."""
