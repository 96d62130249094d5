/**
 * What an agent is told as it connects. Until its model searches for the tools, Codex shows only the first paragraph,
 * and cuts that at 250 characters. So it must lead to a good request by itself.
 */
export const instructions = `Reach production over SSH and HTTP. Call list_targets, then request_access once: \
reads in allow as presets (HOST @triage folder=/var/log, API @kubernetes-read or @prometheus-read), changes in ask. \
For one call outside the rules, add ask_once: true.

Curfew lends you this access for one task. It holds the credentials and makes each call for you, \
so never look for a token or key. Ask for all that the task is likely to need: \
list_targets gives each preset's settings. Then use ssh and http, and call finish when the task is done.

A person decides each request, and every call is recorded. When a result says pending, call wait with its id. \
When it says denied, follow the hint, and do not find another way in. \
When it says unknown, the call may have run, so check before you repeat it.`;
