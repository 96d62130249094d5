import assert from 'node:assert/strict';
import {
  isEditorHost,
  isInit,
  isLauncher,
  operands,
} from '../../../../server/src/platform/process/command-line';

const entry = (executable: string | undefined, ...args: string[]) => ({
  pid: 9,
  parent: 8,
  start: '1',
  forked: false,
  executable,
  args,
});

describe('a command line', () => {
  for (const [launcher, executable, ...args] of [
    [true, '/bin/zsh', '/bin/zsh', '-c', '-l', 'x'],
    [true, '/bin/bash', 'bash', '-euo', 'pipefail', '-c', 'x'],
    [true, '/bin/bash (deleted)', 'bash', '--login', '-ic', 'x'],
    [true, '/usr/bin/fish', 'fish', '--command=x'],
    [true, '/bin/busybox', 'timeout', '5', 'x'],
    [true, undefined, 'sudo', 'x'],
    [true, '/usr/bin/node', 'npm exec curfew mcp'],
    [true, '/usr/bin/node', 'node', '/lib/npm/bin/npx-cli.js', 'curfew'],
    [true, '/usr/bin/node', 'node', '/lib/pnpm.cjs', 'dlx', 'curfew'],
    [false, '/usr/bin/node', 'npm run nightly'],
    [false, '/usr/bin/node', 'node', 'env.js'],
    [false, '/bin/bash', '-bash'],
    [false, '/bin/bash', 'bash', '--norc', '--init-file', 'integration.sh'],
    [false, '/bin/bash', 'bash', 'job.sh', '-c'],
    [false, '/usr/bin/python3.11', 'python3', '-c', 'x'],
    [false, '/opt/agent', 'timeout', '5'],
  ] as const) {
    it(`"${args.join(' ')}" of ${executable} is ${launcher ? 'a launcher' : 'a run'}`, () =>
      assert.equal(isLauncher(entry(executable, ...args)), launcher));
  }

  it("gives the script after an interpreter's options, and none for inline code", () => {
    assert.deepEqual(operands(entry('/node', 'node', '-r', 'x', '--no-warnings', 'a.js', '-e')), [
      'a.js',
      '-e',
    ]);
    assert.deepEqual(operands(entry('/python3', 'python3', '-W', 'ignore', '-u', 'a.py')), ['a.py']);
    assert.deepEqual(operands(entry('/node', 'node', '-e', 'code', 'secret')), []);
    assert.deepEqual(operands(entry('/python3', 'python3', '-m', 'agent', 'secret')), []);
  });

  it("takes a user's systemd for init", () => {
    assert.ok(isInit(entry('/usr/lib/systemd/systemd', 'systemd', '--user')));
  });

  it("tells the desktop's extension host from its other Node services", () => {
    const service = '/proc/self/exe --type=utility --utility-sub-type=node.mojom.NodeService';
    assert.ok(isEditorHost(entry('/code', `${service} --inspect-port=0`)));
    assert.ok(!isEditorHost(entry('/code', service)));
  });
});
