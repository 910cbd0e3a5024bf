"""Automatic measures. Import the modules: some need torch and the web process must not."""
