isa: str
built: str
