/**
 * A backup's file: a line that gives its version and salt, then frames. A frame is a four-byte length
 * and AES-256-GCM of `NAME\nBYTES`, bound to its number. The last has no name, so a cut shows.
 */
import { randomBytes } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import { decrypt, encrypt } from '../../platform/cipher';
import { writeAll } from '../../platform/files';
import { CurfewError, invalid } from '../../protocol/errors';
import type { CopiedFile } from '../../store/ledger';
import { deriveKey, wrongPassphrase } from '../../store/vault/backup';

const headLine = /^curfew backup (\d+) (\S+)\n/;
const longestHead = 100;
/** Few enough to encrypt without holding up the event loop. */
const pieceBytes = 1 << 20;
const longestFrame = pieceBytes + 1024;

const contextOf = (frame: number) => `curfew backup 1 frame ${frame}`;

/** Resolves with the bytes written. */
export async function writeBackup(
  file: FileHandle,
  passphrase: string,
  members: AsyncIterable<CopiedFile>,
): Promise<number> {
  const salt = randomBytes(16).toString('base64');
  const key = await deriveKey(passphrase, salt);
  let [frames, size] = [0, 0];
  const put = async (bytes: Buffer) => {
    await writeAll(file, bytes, size);
    size += bytes.length;
  };
  const putFrame = (name: string, piece: Uint8Array = Buffer.alloc(0)) => {
    const sealed = encrypt(key, contextOf(frames++), Buffer.concat([Buffer.from(`${name}\n`), piece]));
    const length = Buffer.alloc(4);
    length.writeUInt32BE(sealed.length);
    return put(Buffer.concat([length, sealed]));
  };

  await put(Buffer.from(`curfew backup 1 ${salt}\n`));
  for await (const { name, bytes } of members) {
    for (let at = 0; at === 0 || at < bytes.length; at += pieceBytes) {
      await putFrame(name, bytes.subarray(at, at + pieceBytes));
    }
  }
  await putFrame('');
  return size;
}

/** Gives each member whole. The backup is known to be complete only once this has run to its end. */
export async function* readBackup(file: FileHandle, passphrase: string): AsyncGenerator<CopiedFile> {
  let member: { name: string; pieces: Buffer[] } | undefined;
  for await (const frame of framesOf(file, passphrase)) {
    const gap = frame.indexOf('\n');
    const name = frame.toString('utf8', 0, gap);
    if (member && member.name !== name) yield { name: member.name, bytes: Buffer.concat(member.pieces) };
    if (name === '') return;
    if (member?.name !== name) member = { name, pieces: [] };
    member.pieces.push(frame.subarray(gap + 1));
  }
}

/** It never ends: a file that does is cut short. */
async function* framesOf(file: FileHandle, passphrase: string): AsyncGenerator<Buffer> {
  const read = async (at: number, length: number) => {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, at);
    return buffer.subarray(0, bytesRead);
  };
  const [head, version, salt] = headLine.exec((await read(0, longestHead)).toString('latin1')) ?? [];
  if (!head || !salt) throw invalid('That file is not a backup.', 'Name one that `curfew backup` wrote.');
  if (version !== '1') {
    throw new CurfewError('version_mismatch', 'The backup was written by a later Curfew.', 'Update Curfew.');
  }
  const key = await deriveKey(passphrase, salt);

  for (let at = head.length, frame = 0; ; frame++) {
    const prefix = await read(at, 4);
    if (prefix.length < 4) throw damagedBackup('is cut short');
    const length = prefix.readUInt32BE();
    if (length > longestFrame) throw damagedBackup('is damaged');
    const sealed = await read(at + 4, length);
    if (sealed.length < length) throw damagedBackup('is cut short');
    const plain = decrypt(key, contextOf(frame), sealed);
    if (!plain) throw frame === 0 ? wrongPassphrase() : damagedBackup('is damaged');
    yield plain;
    at += 4 + length;
  }
}

export function damagedBackup(how: string): CurfewError {
  return invalid(`The backup ${how}.`, 'Copy it again, or use another.');
}
