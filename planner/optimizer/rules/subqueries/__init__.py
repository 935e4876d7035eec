"""The rules that turn subqueries into joins."""
