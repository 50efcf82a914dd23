-- A URL as a browser writes it, and so as beacons report it: '/蜂 a' becomes '/%E8%9C%82%20a'. Escapes that it
-- has already stay. HiveQL cannot work on one character at a time, so this rewrites the text's bytes in hex.

-- Marks each byte to be escaped, as ,25<E<8: all beyond ASCII, and the space, ", < and >. 25 is the % sign.
CREATE TEMPORARY MACRO marked_bytes(text STRING)
  regexp_replace(
    regexp_replace(regexp_replace(hex(text), '(..)', ',$1'), ',([89A-F].|2[02]|3[CE])', ',25<$1'),
    '<(.)(.)', '<$1<$2'
  );

-- A marked digit becomes its own code: <8 is 38, and <E is 45.
CREATE TEMPORARY MACRO browser_url(url STRING)
  CAST(unhex(replace(
    replace(replace(replace(replace(replace(replace(
      regexp_replace(marked_bytes(url), '<([0-9])', '3$1'),
      '<A', '41'), '<B', '42'), '<C', '43'), '<D', '44'), '<E', '45'), '<F', '46'),
    ',', ''
  )) AS STRING);
