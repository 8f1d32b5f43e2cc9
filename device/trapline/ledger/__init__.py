"""Record what a frame shows or a person decides, as rows and messages in one transaction."""
