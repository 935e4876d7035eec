"""What CSV and JSON share: files of text, cut into pieces of whole rows, with types that are guessed."""
