import { workerData } from 'node:worker_threads';
import { serveJobs } from '../../platform/job-thread';
import { loadSql } from '../../verify/sql';
import { FolderJobs } from './frozen/folder-jobs';
import { SegmentJobs, type BuiltSegment } from './segment-jobs';
import type { WorkerSetup } from './segment-worker';

const { dist, home, keys, readsFolders } = workerData as WorkerSetup;

/** A new segment is handed over, since a copy of it would hold up the broker's thread. */
function movable(result: unknown): ArrayBuffer[] {
  const bytes = (result as Partial<BuiltSegment> | undefined)?.bytes;
  return bytes ? [bytes.buffer as ArrayBuffer] : [];
}

void loadSql(dist).then((sql) => {
  if (readsFolders) serveJobs(new FolderJobs(sql, keys, dist), movable);
  else serveJobs(new SegmentJobs(sql, home, keys, dist), movable);
});
