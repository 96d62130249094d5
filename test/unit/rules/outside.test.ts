import assert from 'node:assert/strict';
import { decideOutside } from '../../../server/src/core/gate/outside';
import { underMatcher } from '../../../server/src/core/rules';
import { catalog, marked, parseCall, policyOf, worker } from './fixtures';

describe('a command that is asked for once', () => {
  function ask(rules, command, within = catalog, version = 2) {
    const policy = policyOf(rules, [], underMatcher(within, version));
    return decideOutside(policy, parseCall(`worker ${command}`, within.targets()), within) as Record<
      string,
      never
    >;
  }

  for (const version of [1, 2]) {
    it(`must not be able to hide a never mark, under a grant of version ${version}`, () => {
      const within = marked(worker, { reboot: 'never' });
      const verdict = (command) => ask(['worker uptime'], command, within, version).verdict;
      assert.equal(verdict('systemctl restart api'), 'ask');
      for (const command of [
        'sudo reboot',
        "sh -c 'r=reb; ${r}oot'",
        'echo toober | rev | bash',
        '$(cat /tmp/x)',
      ])
        assert.equal(verdict(command), 'refuse', command);
    });
  }

  it('goes to the approver whom a rule names for another spelling of it, and is offered no rule without that name', () => {
    const rules = ['?worker [by=commander] systemctl restart api'];
    const { verdict, by, missing } = ask(rules, 'sudo -n /bin/systemctl restart api.service');
    assert.deepEqual([verdict, by, missing], ['ask', 'commander', undefined]);
    assert.equal(ask(rules, 'systemctl restart web').by, undefined);
  });
});
