"""What every report is made of: its blocks, its tables, its page and the figures that it shares.

Every colour comes from `theme`, and every name from a file is escaped. No widget is made here.
"""
