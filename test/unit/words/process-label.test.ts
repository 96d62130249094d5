import assert from 'node:assert/strict';
import { processLabel } from '../../../server/src/words/labels';

describe('the label of a process', () => {
  const node = { attested: true, pid: 4121, executable: '/usr/bin/node' };
  for (const [info, label] of [
    [{ ...node, script: '/x/cli.js', npm_package: '@acme/agent@2.0.1' }, '@acme/agent (node, pid 4121)'],
    [{ ...node, npm_package: '@acme/agent' }, '@acme/agent (node, pid 4121)'],
    [{ ...node, script: '/jobs/nightly.js' }, 'nightly.js (node, pid 4121)'],
    [{ ...node, npm_package: 'code@1.0.0', editor_host: true }, 'VS Code extension host (node, pid 4121)'],
    [{ ...node, executable: 'C:\\bin\\agent.exe' }, 'agent.exe (pid 4121)'],
    [{ attested: true, pid: 7 }, 'process (pid 7)'],
    [{ ...node, attested: false }, 'unattested process'],
  ] as const) {
    it(`${JSON.stringify(info)} reads "${label}"`, () => assert.equal(processLabel(info), label));
  }
});
