import assert from 'node:assert/strict';
import { parseSshCall } from '../../../server/src/channels/ssh/rules/call';
import { checkRule, decideByPolicy, describePolicy, underMatcher } from '../../../server/src/core/rules';
import { judge, marked, ops, parseCall, policyOf, rulesOf, worker } from './fixtures';

describe('the catch-all beside a never mark', () => {
  const within = marked(worker, { reboot: 'never', 'cat /etc/shadow': 'never' });
  const answer = (command, catalog = within) => judge(['?worker **'], `worker ${command}`, catalog);

  for (const command of [
    'systemctl restart api',
    'sudo -n systemctl restart api && systemctl status api | tail -5',
    'grep reboot /var/log/syslog',
    'docker exec api ls /tmp',
    'find . -name core -delete',
    "psql -c 'select * from orders'",
  ]) {
    it(`asks for ${command}`, () => assert.equal(answer(command).verdict, 'ask'));
  }

  for (const command of [
    'sudo /sbin/reboot',
    'uptime; reboot',
    '$(echo toober | rev)',
    'cat /etc/shad*',
    'cat /etc/shado?',
    'for p in reboot; do $p; done',
    'timeout 5 reboot',
    "sh -c 'r=reb; ${r}oot'",
    'echo toober | rev | bash',
    'echo toober | rev | xargs env',
    'echo toober | rev | sudo -s',
    "sudo -i 'reb${x}oot'",
    `/usr/bin/python3.12 -c 'import os; os.system("reb" + "oot")'`,
    'kubectl exec api -- node -e x',
    `awk 'BEGIN { system("reb" "oot") }'`,
    'PAGER=reboot git log',
    'env BASH_ENV=/tmp/x ldd',
    '. /tmp/x',
  ]) {
    it(`refuses ${command}`, () => assert.equal(answer(command).reason, 'not_permitted'));
  }

  it('says what could hide a mark', () => {
    assert.match(answer('bash /tmp/x').hint, /no call with a script for bash/);
  });

  it('refuses input from the agent, which marks do not read', () => {
    const call = parseSshCall({ target: 'worker', command: 'tee /tmp/x', stdin: Buffer.from('a') }, [worker]);
    assert.match(judge(['?worker [stdin] **'], call, within).hint, /input from the agent/);
  });

  it('leaves a script to a rule that names it', () => {
    assert.equal(
      judge(['worker bash /opt/check', '?worker **'], 'worker bash /opt/check; kill 7', within).verdict,
      'ask',
    );
  });

  it('sends the words that the marks were compared with', () => {
    assert.equal(answer('kill  "7" # ; reboot').action.command, 'kill 7');
  });

  it('asks for a request that resembles no mark', () => {
    const http = marked(ops, { 'DELETE /users/{id}': 'never' });
    assert.equal(judge(['?ops **'], 'ops DELETE /carts/7', http).verdict, 'ask');
    assert.equal(judge(['?ops **'], 'ops DELETE //Users/7/', http).reason, 'not_permitted');
  });

  it('may be requested, unless the host has no POSIX shell', () => {
    const request = (catalog) => checkRule(rulesOf(['?worker **'], catalog)[0], catalog);
    request(within);
    assert.equal(describePolicy(policyOf(['?worker **'], [], within)).rules[0].refused, undefined);
    assert.throws(
      () => request(marked({ ...worker, no_posix_shell: true }, { reboot: 'never' })),
      /no catch-all/,
    );
  });

  it('covers nothing in a grant or a role of matcher version 1', () => {
    const old = underMatcher(within, 1);
    assert.equal(answer('kill 7', old).reason, 'not_permitted');
    assert.equal(describePolicy(policyOf(['?worker **'], [], old)).rules[0].refused, true);
    const roles = { subject: 'a', rules: rulesOf(['?worker **'], old) };
    const policy = { ...policyOf(['?worker **'], [], within), roles };
    assert.equal(decideByPolicy(policy, parseCall('worker kill 7', [worker])).verdict, 'refuse');
  });
});
