"""The list of attributes itself: how they correlate, whether it is right, and finding one."""
