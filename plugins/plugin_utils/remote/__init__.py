"""Following a block on a host, through lost connections and crashes."""
