"""The words, tables and figures of checks, forecasts and advice."""
