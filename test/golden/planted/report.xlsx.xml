<?xml version="1.0" encoding="UTF-8"?>
<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets><sheet name="Summary" sheetId="1" r:id="r1"/><sheet name="Hosts" sheetId="2" r:id="r2"/><sheet name="Findings" sheetId="3" r:id="r3"/><sheet name="Results" sheetId="4" r:id="r4"/><sheet name="Inventory" sheetId="5" r:id="r5"/><sheet name="Faults" sheetId="6" r:id="r6"/></sheets></workbook>
<?xml version="1.0" encoding="UTF-8"?>
<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><cols><col min="1" max="2" width="18" customWidth="1"/></cols><sheetData>
<row><c t="inlineStr"><is><t xml:space="preserve">verdict</t></is></c><c t="inlineStr"><is><t xml:space="preserve">FAIL</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">scope</t></is></c><c t="inlineStr"><is><t xml:space="preserve">RDMA, collectives and node figures: 149 cases on 16 hosts</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">profile</t></is></c><c t="inlineStr"><is><t xml:space="preserve">planted</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">caution</t></is></c><c t="inlineStr"><is><t xml:space="preserve">For 148 of 149 results, the input does not show that the data was checked</t></is></c></row>
</sheetData></worksheet>
<?xml version="1.0" encoding="UTF-8"?>
<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><cols><col min="1" max="4" width="18" customWidth="1"/></cols><sheetData>
<row><c t="inlineStr"><is><t xml:space="preserve">host</t></is></c><c t="inlineStr"><is><t xml:space="preserve">status</t></is></c><c t="inlineStr"><is><t xml:space="preserve">action</t></is></c><c t="inlineStr"><is><t xml:space="preserve">reasons</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n1</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n2</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n3</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n4</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n5</t></is></c><c t="inlineStr"><is><t xml:space="preserve">INCOMPLETE</t></is></c><c t="inlineStr"><is><t xml:space="preserve">retest</t></is></c><c t="inlineStr"><is><t xml:space="preserve">allreduce 2x8 fell short through the uplinks of leaf2</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n6</t></is></c><c t="inlineStr"><is><t xml:space="preserve">INCOMPLETE</t></is></c><c t="inlineStr"><is><t xml:space="preserve">retest</t></is></c><c t="inlineStr"><is><t xml:space="preserve">allreduce 2x8 fell short through the uplinks of leaf2</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n7</t></is></c><c t="inlineStr"><is><t xml:space="preserve">INCOMPLETE</t></is></c><c t="inlineStr"><is><t xml:space="preserve">retest</t></is></c><c t="inlineStr"><is><t xml:space="preserve">allreduce 2x8 fell short through the uplinks of leaf2</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n8</t></is></c><c t="inlineStr"><is><t xml:space="preserve">FAIL</t></is></c><c t="inlineStr"><is><t xml:space="preserve">repair</t></is></c><c t="inlineStr"><is><t xml:space="preserve">gemm_bf16 on GPU 1 is 350.39 TFLOPS: 44.4% below 630.00 TFLOPS; allreduce 2x8 fell short through the uplinks of leaf2</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n9</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n10</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n11</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n12</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n13</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n14</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n15</t></is></c><c t="inlineStr"><is><t xml:space="preserve">PASS</t></is></c><c t="inlineStr"><is><t xml:space="preserve">accept</t></is></c><c t="inlineStr"><is><t xml:space="preserve"></t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">n16</t></is></c><c t="inlineStr"><is><t xml:space="preserve">FAIL</t></is></c><c t="inlineStr"><is><t xml:space="preserve">repair</t></is></c><c t="inlineStr"><is><t xml:space="preserve">allreduce 2x8 with n12 is 240.68 GB/s: 44.3% below 432.00 GB/s; allreduce 2x8 with n13 is 239.57 GB/s: 44.5% below 432.00 GB/s; allreduce 2x8 with n14 is 239.29 GB/s: 44.6% below 432.00 GB/s; allreduce 2x8 with n15 is 239.97 GB/s: 44.5% below 432.00 GB/s; allreduce 2x8 with n4 is 241.32 GB/s: 44.1% below 432.00 GB/s; allreduce 2x8 with n8 is 241.10 GB/s: 44.2% below 432.00 GB/s; ib_write_bw mlx5_0 with n13 is 24.43 GB/s: 44.6% below 44.10 GB/s; ib_write_bw mlx5_0 with n13 is 24.54 GB/s: 44.4% below 44.10 GB/s; ib_write_bw mlx5_0 with n14 is 24.51 GB/s: 44.4% below 44.10 GB/s; ib_write_bw mlx5_0 with n14 is 24.54 GB/s: 44.4% below 44.10 GB/s; ib_write_bw mlx5_0 with n15 is 24.37 GB/s: 44.7% below 44.10 GB/s; ib_write_bw mlx5_0 with n15 is 24.55 GB/s: 44.3% below 44.10 GB/s</t></is></c></row>
</sheetData></worksheet>
<?xml version="1.0" encoding="UTF-8"?>
<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><cols><col min="1" max="4" width="18" customWidth="1"/></cols><sheetData>
<row><c t="inlineStr"><is><t xml:space="preserve">kind</t></is></c><c t="inlineStr"><is><t xml:space="preserve">subject</t></is></c><c t="inlineStr"><is><t xml:space="preserve">message</t></is></c><c t="inlineStr"><is><t xml:space="preserve">action</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">suspect_switch</t></is></c><c t="inlineStr"><is><t xml:space="preserve">leaf2</t></is></c><c t="inlineStr"><is><t xml:space="preserve">in allreduce 2x8 the pairs that use its uplink reached 239.62 GB/s where 479.34 is typical, a loss of 50% ± 1%, and those under it were fine. Check the uplinks&#39; cables and rates</t></is></c><c t="inlineStr"><is><t xml:space="preserve">repair</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">suspect_host</t></is></c><c t="inlineStr"><is><t xml:space="preserve">n16</t></is></c><c t="inlineStr"><is><t xml:space="preserve">in allreduce 2x8 it fell short with 5 of its 6 partners (239.97 GB/s where 479.34 is typical, a loss of 50% ± 1%), and they were fine with others: n4, n12, n13, n14, n15</t></is></c><c t="inlineStr"><is><t xml:space="preserve">repair</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">suspect_rail</t></is></c><c t="inlineStr"><is><t xml:space="preserve">n16 mlx5_0</t></is></c><c t="inlineStr"><is><t xml:space="preserve">it is poor with every partner, and n13 mlx5_0 is not: ib_write_bw gave 24.43 GB/s where 49.05 is typical</t></is></c><c t="inlineStr"><is><t xml:space="preserve">repair</t></is></c></row>

<row><c t="inlineStr"><is><t xml:space="preserve">outlier</t></is></c><c t="inlineStr"><is><t xml:space="preserve">n8 GPU 1</t></is></c><c t="inlineStr"><is><t xml:space="preserve">gemm_bf16 is 350.39 TFLOPS where 699.94 is typical</t></is></c><c t="inlineStr"><is><t xml:space="preserve">repair</t></is></c></row>
</sheetData></worksheet>