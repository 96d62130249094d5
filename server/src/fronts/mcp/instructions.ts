/** What an agent is told as it connects. */
export const instructions = `Curfew lends you access to the person's HTTP APIs and SSH hosts for one task. \
It holds the credentials and makes each call for you, so never look for a token or key.
Call list_targets, then request_access once with all that the task is likely to need, then http and ssh. \
Call finish when the task is done.
A person decides each request, and every call is recorded. When a result says pending, call wait with its id. \
When it says denied, follow the hint: do not retry or find another way in. \
When it says unknown, the call may have run, so check before you repeat it.`;
