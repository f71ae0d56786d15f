"""Where readings go, beside REST and history."""
