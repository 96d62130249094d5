import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { uptime as osUptime } from 'node:os';
import { join } from 'node:path';
import type { Clock } from './clock';

/** Node fires a longer timer at once. */
const longestTimerMs = 2 ** 31 - 1;

let boot: string | undefined;
let slept = -Infinity;
/** The two other clocks, when `os.uptime` was last read. */
let asked = { wall: 0, fine: -Infinity };

export const systemClock: Clock = {
  now: () => Date.now(),
  uptime,
  get boot() {
    return (boot ??= readBootId().trim());
  },
  after(ms, run) {
    // Not by `uptime`, which is slow to read. It never falls behind the fine clock, so the timer is not early.
    const due = fineClock() + ms;
    const arm = (left: number) => setTimeout(check, Math.min(Math.max(left, 1), longestTimerMs)).unref();
    let timer = arm(ms);
    function check() {
      const left = due - fineClock();
      if (left > 0) timer = arm(left);
      else run();
    }
    return () => clearTimeout(timer);
  },
};

/**
 * On macOS the fine clock counts sleep, and `os.uptime` follows the wall clock. Elsewhere `os.uptime` counts
 * sleep but moves in steps of 10 ms or more, so it only supplies the time that the fine clock has missed.
 * It is slow to read, so it is not read again within the same millisecond of both the wall and the fine clock.
 */
function uptime(): number {
  if (process.platform === 'darwin') return Math.floor(fineClock());
  const wall = Date.now();
  if (wall !== asked.wall || fineClock() - asked.fine >= 1) {
    const coarse = osUptime() * 1000;
    asked = { wall, fine: fineClock() };
    slept = Math.max(slept, coarse - asked.fine);
  }
  return Math.floor(fineClock() + slept);
}

function fineClock(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

function readBootId(): string {
  switch (process.platform) {
    case 'darwin':
      return execFileSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' });
    case 'win32':
      return windowsBootCount();
    default:
      return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');
  }
}

function windowsBootCount(): string {
  const reg = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'reg.exe');
  const key = String.raw`HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`;
  const answer = execFileSync(reg, ['query', key, '/v', 'BootId'], { encoding: 'utf8', windowsHide: true });
  return answer.slice(answer.lastIndexOf('0x'));
}
