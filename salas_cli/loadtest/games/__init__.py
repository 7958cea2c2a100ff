"""Players for each game. They are written from the wire protocols, and share no code with the rules."""
