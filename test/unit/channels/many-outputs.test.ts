import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setImmediate as turn } from 'node:timers/promises';
import { CallOutput } from '../../../server/src/output/call-output';
import { OutputCollector } from '../../../server/src/output/collector';
import { pacer } from '../../../server/src/output/pace';
import { Scrubber } from '../../../server/src/output/scrub';
import { limits } from '../../../server/src/protocol/limits';

const MiB = 2 ** 20;

describe('many long outputs at once', () => {
  it('pass one piece in each turn of the event loop, and all arrive whole', async () => {
    let pieces = 0;
    const sources = Array.from({ length: 20 }, () => Readable.from(Array(5).fill(Buffer.alloc(64 * 1024))));
    for (const source of sources) source.on('data', pacer(source)).on('data', () => pieces++);
    const ended = Promise.all(sources.map((source) => finished(source)));
    await turn();
    while (pieces < 100) {
      const before = pieces;
      await turn();
      assert.ok(pieces - before <= 1);
    }
    await ended;
  });

  it('share a bound, keep their ends and sizes, and give the room back', () => {
    const collect = (count: number) => {
      const collectors = Array.from({ length: count }, () => new OutputCollector(new Scrubber([])));
      const piece = Buffer.alloc(MiB / 16, '.');
      for (const each of [Buffer.from('first'), ...Array(160).fill(piece), Buffer.from('last')])
        for (const collector of collectors) collector.write(each);
      return collectors.map((collector) => collector.end());
    };
    const outputs = collect(20);
    for (const { head, tail, cut } of outputs) {
      assert.deepEqual([head.toString('utf8', 0, 5), tail.subarray(-4).toString()], ['first', 'last']);
      assert.equal(head.length + cut + tail.length, 10 * MiB + 9);
    }
    const kept = outputs.reduce((sum, { head, tail }) => sum + head.length + tail.length, 0);
    assert.ok(kept < limits.outputBytesUnderWay + 3 * MiB);
    assert.equal(collect(1)[0].cut, 0);
  });

  it('share a bound on what their readers have yet to take, and give that room back', () => {
    const piece = Buffer.alloc(MiB / 16, '.');
    const stall = () => {
      const output = new CallOutput();
      const reader = output.startReader({ encoding: 'base64' })!;
      let isPaused = false as boolean;
      const source = { pause: () => (isPaused = true), resume: () => undefined };
      const stream = output.forSender().open('body', { scrubber: new Scrubber([]), source });
      while (!isPaused) stream.write(piece);
      return { output, unread: reader.unread };
    };
    const stallAll = (count: number) => {
      const stalled = Array.from({ length: count }, stall);
      for (const { output } of stalled) {
        output.stopReader();
        output.finish({ outcome: 'cancelled', sent: true });
      }
      return stalled.reduce((sum, { unread }) => sum + unread, 0);
    };
    assert.ok(stallAll(20) < limits.outputBytesUnderWay + 20 * MiB);
    assert.ok(stallAll(1) >= limits.outputBytesPerCall);
  });
});
