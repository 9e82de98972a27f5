"""What the reader sees, as pure functions that return text, HTML or a plotly figure's dict.

Every colour comes from `theme`, and every name from a file is escaped. No widget is made here.
"""
