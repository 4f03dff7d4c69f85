"""The `design` part: colours, fonts and layout."""
