"""The trending list and its score."""
