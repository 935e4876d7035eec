"""What translated functions call while they run: helpers on addresses and numbers, and their memory."""
