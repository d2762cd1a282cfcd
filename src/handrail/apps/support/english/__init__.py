"""What the desk knows of English: words and sentences, numbers with units, and the shapes of questions."""
