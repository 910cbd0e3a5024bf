"""The site: settings, accounts, the command line and its processes."""
