import assert from 'node:assert/strict';
import { decideByPolicy, underMatcher } from '../../../server/src/core/rules';
import { catalog, parseCall, policyOf, rulesOf, worker } from './fixtures';

const onWorker = (rules: string[]) => rules.map((rule) => rule.replace(/^\??/, '$&worker '));
const triage = ['@triage folder=/var/log'];
const anywhere = ['cd **', 'cat **'];

/** The line that is sent, or why there is none. */
function outcome(role: string[], grant: string[], line: string, within = catalog) {
  const roles = { subject: 'a', rules: rulesOf(onWorker(role)) };
  const policy = { ...policyOf(onWorker(grant), [], within), roles };
  const decision = decideByPolicy(policy, parseCall(`worker ${line}`, [worker]));
  return decision.verdict === 'refuse' ? decision.reason : decision.action['command'];
}

describe('a line that a role and a grant would send in different words', () => {
  // As it is written, this reads the home folder's notes once the cd has failed.
  const line = 'cd /var/log/none;  cat notes';
  const absolute = 'cd /var/log/none; cat /var/log/none/notes';

  it('is sent in the words that both cover', () => {
    assert.equal(outcome(triage, anywhere, line), absolute);
    assert.equal(outcome(triage, anywhere, line, underMatcher(catalog, 1)), absolute);
    assert.equal(outcome(anywhere, triage, line), absolute);
  });

  it('is refused if there are none', () => {
    assert.equal(outcome(triage, ['cd **', 'cat notes'], line), 'not_permitted');
  });

  it('does not go as written under the catch-all, where it would leave the role', () => {
    assert.equal(outcome(triage, ['?**'], 'for PATH in /tmp; do uptime; done'), '{ uptime; }');
  });
});
