code = "E_DECLINED"
