"""What CSV and JSON share: files of text, cut into chunks of whole rows, with types that are guessed."""
