"""Published methods to compare with. `f` is an image's pooled feature, and `t_m` that of a class's prompt."""
