hangar_engine_sources(self.c)
