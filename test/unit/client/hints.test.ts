import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { commandsNamedIn, hintInEditorWords } from '../../../client/src/ui/hints';
import { repo } from '../../support/programs';

describe('a hint in the editor', () => {
  const cases = {
    'See: curfew target list': 'See “Curfew: Focus on Targets View”',
    'Run `curfew init`.': 'Run “Curfew: Set Up”.',
    'An approver adds one with: curfew target add NAME URL': 'An approver adds one with “Curfew: Add Target”',
    'Check the user name. `curfew target rotate` replaces the credential.':
      'Check the user name. “Curfew: Replace Credential” replaces the credential.',
    'Confirm that its own key is SHA256:a, and give that with --host-key.':
      'Confirm that its own key is SHA256:a, and give that as the host key.',
    'Load it with ssh-add, and use --auth ssh-agent.': 'Load it with ssh-add, and use the login “SSH agent”.',
    'Give a duration, such as --for 30m.': 'Give a duration, such as 30m.',
    'Check any VPN, or set --proxy.': 'Check any VPN.',
    'Give it with --secret-stdin or --secret-command.': '',
  };
  for (const [hint, words] of Object.entries(cases))
    it(`reads “${hint}” as “${words}”`, () => assert.equal(hintInEditorWords(hint), words));

  it('keeps a command line that only a terminal can run, and the flags of other programs', () => {
    for (const hint of [
      'If it is right now, run: curfew retention run --trust-clock',
      'To avoid the host, start Codex with: curfew run -- codex',
      "Someone may be intercepting. If the key really has changed, run: ssh-keygen -R 'worker'",
      'Request the rule: worker journalctl --since *',
    ])
      assert.equal(hintInEditorWords(hint), hint);
  });

  it('offers each command that it names', () => {
    const words = hintInEditorWords('Check it with: curfew audit verify. See: curfew pending');
    assert.deepEqual([...commandsNamedIn(words).values()], ['curfew.requests.focus', 'curfew.verify']);
  });

  it('is left with no flag, whatever a target, a credential or a request gets wrong', () => {
    const folders = ['channels/http', 'channels/ssh', 'core/targets', 'core/grants', 'core/approvals'];
    const hints = folders
      .map((folder) => join(repo, 'server/src', folder))
      .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
      .filter((file) => file.endsWith('.ts'))
      .flatMap((file) => [
        ...readFileSync(file, 'utf8').matchAll(/(['"`])([A-Z].*? --[a-z].*?\.)\1(?=[,;)])/g),
      ])
      .map(([, , hint]) => hint.split("', '").at(-1)!)
      // The editor gives one kind of credential at a time.
      .filter((hint) => !hint.startsWith('Two kinds'));
    assert.ok(hints.length > 15);
    assert.deepEqual(
      hints.map(hintInEditorWords).filter((words) => / --[a-z]/.test(words)),
      [],
    );
  });
});
