"""The folders that Kilosort writes and Phy curates."""
