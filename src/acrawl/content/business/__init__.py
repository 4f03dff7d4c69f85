"""The `business` part: who runs a site, how to reach them and what they sell."""
