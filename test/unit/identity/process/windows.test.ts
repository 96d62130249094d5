// What can be checked of Windows' runs on any system. The Win32 calls themselves are not made here.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { findRun } from '../../../../server/src/platform/process/find-run';
import { splitCommandLine, windows } from '../../../../server/src/platform/process/windows';
import { osHandleOf } from '../../../../server/src/platform/socket-handle';
import { eventually } from '../../../support/eventually';
import { dist, needs } from '../../../support/programs';

describe("a run among Windows' processes", () => {
  const node = String.raw`"C:\Program Files\nodejs\node.exe"`;
  const cli = `${node} "${join(dist, 'curfew.js')}" http`;
  const agent = String.raw`C:\Users\dana\claude.exe`;

  /** Each command line is the parent of the next, with pids from 10. The last one connects. */
  function runOf(lines: string[], starts = lines.map((_, place) => place)) {
    const entry = (pid: number) => {
      const args = splitCommandLine(lines[pid - 10] ?? '');
      const start = String(134_000_000_000_000_000n + BigInt(starts[pid - 10] ?? 0));
      return args.length
        ? { pid, parent: pid - 1, start, forked: false, executable: args[0], args }
        : undefined;
    };
    return findRun(9 + lines.length, dist, { ...windows, entry, workingFolder: () => dist })?.pid;
  }

  for (const shell of [
    String.raw`C:\WINDOWS\system32\CMD.EXE /d /s /c "curfew http"`,
    String.raw`C:\Windows\system32\cmd.exe  /S /D /c" curfew http "`,
    'powershell.exe -NoProfile -Command "curfew http"',
    'pwsh.exe -EncodedCommand YwB1AHIAZgBlAHcA',
    String.raw`pwsh.exe -File C:\npm\curfew.ps1 http`,
    String.raw`"C:\Program Files\Git\bin\bash.exe" -c "curfew http"`,
    String.raw`${node} C:\npm\bin\npx-cli.js curfew`,
  ])
    it(`is the agent behind: ${shell}`, () => assert.equal(runOf([agent, shell, cli]), 10));

  for (const shell of [
    'cmd.exe',
    'cmd.exe /k setup.bat /c',
    'powershell.exe',
    'pwsh.exe -noexit -command ". integration.ps1"',
    'pwsh.exe -File nightly.ps1 -c',
  ])
    it(`is the shell itself for: ${shell}`, () => assert.equal(runOf([agent, shell, cli]), 11));

  it("is not a later process that was given the dead parent's pid", () => {
    assert.throws(() => runOf([agent, cli], [1, 0]), { reason: 'wrong_run' });
  });

  it('is not the desktop or the task scheduler, which start unrelated programs', () => {
    for (const starter of [String.raw`C:\Windows\Explorer.EXE`, 'svchost.exe -k netsvcs'])
      assert.throws(() => runOf([starter, 'cmd.exe /c job.cmd', cli]), { reason: 'wrong_run' });
  });

  it('has its command line split as the C runtime splits it', () => {
    for (const [line, ...words] of [
      ['"a b c" d\te', 'a b c', 'd', 'e'],
      [String.raw`"ab\"c" "\\" d`, 'ab"c', '\\', 'd'],
      [String.raw`a\\\b d"e f"g h`, String.raw`a\\\b`, 'de fg', 'h'],
      [String.raw`a\\\"b c`, String.raw`a\"b`, 'c'],
      [String.raw`a\\\\"b c" d`, String.raw`a\\b c`, 'd'],
      ['"never closed', 'never closed'],
    ])
      assert.deepEqual(splitCommandLine(line), words);
  });
});

describe("the OS's handle of a socket", () => {
  needs('a system where Node shows it', 'Run the tests on Linux or macOS.', process.platform !== 'win32');

  it("is that socket's own among many, and none once it has closed", async () => {
    const accepted: Socket[] = [];
    const server = createServer((socket) => accepted.push(socket)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const clients = [1, 2, 3].map(() => connect((server.address() as AddressInfo).port, '127.0.0.1'));
    try {
      await eventually(() => assert.equal(accepted.length, clients.length));
      for (const socket of [...accepted, ...clients])
        assert.equal(osHandleOf(socket), (socket as unknown as { _handle: { fd: number } })._handle.fd);
    } finally {
      for (const socket of [...accepted, ...clients]) socket.destroy();
      server.close();
    }
    assert.equal(osHandleOf(accepted[0]), undefined);
  });
});
