"""Practice logs: what each person knows now, and which item to ask next."""
