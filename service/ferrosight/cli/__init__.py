"""The command line: parse, call, present. Commands import what they need when they run, to start fast."""
