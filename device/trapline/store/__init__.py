"""The trap's database, and all of its SQL."""
