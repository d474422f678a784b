"""`ved diagnose bag`: why did this run fail?"""
