"""The recipe of the feature network that teaching uses, and of the strangers that ship with it."""
