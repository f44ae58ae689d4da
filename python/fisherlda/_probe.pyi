level: int
built: str
