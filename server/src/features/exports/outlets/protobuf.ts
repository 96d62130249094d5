/** The little of Protocol Buffers that OTLP's logs need. Some collectors take nothing else. */

function varint(value: number): Buffer {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

export function integer(field: number, value: number): Buffer {
  return Buffer.concat([varint(field * 8), varint(value)]);
}

/** A fixed64, or a double. */
export function fixed(field: number, value: bigint | number): Buffer {
  const bytes = Buffer.alloc(8);
  if (typeof value === 'bigint') bytes.writeBigUInt64LE(value);
  else bytes.writeDoubleLE(value);
  return Buffer.concat([varint(field * 8 + 1), bytes]);
}

/** A string, or a message from its fields. */
export function nested(field: number, value: string | Buffer[]): Buffer {
  const bytes = typeof value === 'string' ? Buffer.from(value) : Buffer.concat(value);
  return Buffer.concat([varint(field * 8 + 2), varint(bytes.length), bytes]);
}

/** The varint at `at`, and where it ends. */
export function readVarint(bytes: Buffer, at: number): [value: number, end: number] {
  let value = 0;
  for (let index = at; index < Math.min(bytes.length, at + 7); index++) {
    const byte = bytes.readUInt8(index);
    value += (byte & 127) * 128 ** (index - at);
    if (byte < 128) return [value, index + 1];
  }
  return [0, bytes.length];
}
