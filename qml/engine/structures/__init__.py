"""Attribute structures: how common each profile is."""
