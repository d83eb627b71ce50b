package config

// Receiver is a place that decisions and alarms are sent to.
type Receiver struct {
	Name    string   `json:"name" required:"true" doc:"What a monitor's notify calls it."`
	Webhook *Webhook `json:"webhook,omitzero" doc:"A signed webhook."`
}

// Webhook is an endpoint that follows Standard Webhooks.
type Webhook struct {
	URL    string `json:"url" required:"true" doc:"Where to post."`
	Secret Secret `json:"secret" required:"true" doc:"The signing key."`
}

func (r *Receiver) check(p problems) {
	if r.Webhook == nil {
		p.add("", "has nowhere to send to: add webhook")
	}
}
