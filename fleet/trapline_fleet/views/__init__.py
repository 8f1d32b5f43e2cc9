"""What the database says, for the page and the command line alike."""
