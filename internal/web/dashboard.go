package web

func (c *call) errorPage(status int, err error) {
	_ = c.send(status, plainText, []byte(err.Error()+"\n"))
}
